"""What everything else stands on: errors, files, names, arrays and compiling."""
