"""What is known of one loop before a directive is proposed: its accesses, obstacles, data sharing and cost."""
