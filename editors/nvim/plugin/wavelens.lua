-- Nothing else is loaded until `setup()` or the command runs.
require('wavelens').define_command()
