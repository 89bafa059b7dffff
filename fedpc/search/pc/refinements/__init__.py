"""Where PC departs from the textbook. None changes what an oracle gives."""
