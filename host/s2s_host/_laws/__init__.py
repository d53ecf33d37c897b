"""The laws in float64, written from their formulas. They share only limits with the firmware."""
