"""`psybuild measure`: compares the answers and speed of a site's build with those of the serial one."""
