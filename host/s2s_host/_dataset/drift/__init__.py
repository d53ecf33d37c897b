"""Finds slow changes in a sensor, which no single window shows.

Every test compares two sets of readings: early and late, cold and warm, or two takes of one device.
"""
