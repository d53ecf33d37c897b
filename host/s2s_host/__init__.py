"""Wearable IMU and EMG data, checked against physics and signed on the chip."""
