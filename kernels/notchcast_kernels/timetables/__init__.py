"""Emitters that repeat by their own clock. `notchcast.timetables` finds them; these follow them."""
