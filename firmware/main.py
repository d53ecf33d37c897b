from s2s.boot import main

globals().pop("rp2", None)  # that port imports it unasked, and its PIO assembler lies on the heap
main()
