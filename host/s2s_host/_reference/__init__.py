"""The laws in float64, written from their formulas. They share limits with the firmware, and no arithmetic."""
