"""Other tools' formats: `writers` turn a record into them, and `readers` turn them into one."""
