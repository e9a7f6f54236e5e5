"""Recording what the changed functions do under the tests, and comparing the two sides."""
