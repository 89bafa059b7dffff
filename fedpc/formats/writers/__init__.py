"""Results in the formats of other tools. `registry` lists them; heavy libraries load on use."""
