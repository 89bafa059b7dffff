"""Everything that touches rows: readers, tests, policy, audit log and the Ray actor."""
