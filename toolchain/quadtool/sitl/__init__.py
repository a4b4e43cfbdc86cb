"""One real-time flight over MAVLink, against a simulator."""
