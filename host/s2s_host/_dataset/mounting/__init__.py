"""Where the sensor sits on the limb, and whether that changed."""
