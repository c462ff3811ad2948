"""What a system reads of a sample before any label: signals, descriptors, encoders and words."""
