"""Drawing the Evolution lab."""

EVOLVED_COLOUR, RIVAL_COLOUR = "#7B73FF", "#C98A00"
BANDS = "Bands hold the middle half of the runs; ± is a standard deviation."
