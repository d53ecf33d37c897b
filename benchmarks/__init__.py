"""Measurements that the manual reports. Each has a make target; the tests borrow some of their cases."""
