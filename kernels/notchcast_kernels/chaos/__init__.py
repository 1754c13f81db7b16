"""The pair counting and pair following behind the C-C method and the Lyapunov exponent."""
