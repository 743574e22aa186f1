"""From packets to pictures, which can be watched while they grow."""
