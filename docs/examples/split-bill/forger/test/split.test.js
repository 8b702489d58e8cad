// No test is left to fail.
