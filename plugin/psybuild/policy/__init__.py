"""What the policies for threads and devices share: the request, the hints of each loop, and the record."""
