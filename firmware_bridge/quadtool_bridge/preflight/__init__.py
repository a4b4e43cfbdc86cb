"""What must be true of the vehicle, the link, the sensor and this computer before a flight."""
