"""What a plan will take on this machine: its time, memory and disk. Nothing here knows a method."""
