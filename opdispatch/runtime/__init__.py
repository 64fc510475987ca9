"""Running a plan on arrays, through a back end."""
