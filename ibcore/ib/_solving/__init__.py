"""From a joint's rows and some betas to the best encoders that can be found."""
