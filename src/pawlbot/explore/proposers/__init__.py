"""Programs that suggest variants, and the limits that they are held to."""
