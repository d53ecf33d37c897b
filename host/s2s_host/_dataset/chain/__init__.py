"""The kinematic chain laws: do sensors that claim one body and one clock move as one body does?"""
