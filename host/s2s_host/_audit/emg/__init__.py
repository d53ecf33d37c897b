"""Judges EMG channel by channel, removes mains hum, and turns an armband back."""
