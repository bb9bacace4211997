"""Linux: X11 for windows and input, AT-SPI for elements, /proc for processes."""
