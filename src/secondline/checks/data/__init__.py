"""Whether the data is sound and the test is fair."""
