"""Results in the formats of other tools. `formats` lists them; heavy libraries load on use."""
