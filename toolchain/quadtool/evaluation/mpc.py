class Mpc: pass
