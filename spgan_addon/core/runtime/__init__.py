"""Running the networks, in this process or in the trainer's."""
