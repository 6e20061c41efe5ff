CFLAGS = -O2 -g -Wall -Wextra
LDLIBS = -lm

OBJECTS = main.o options.o field.o flow.o poisson.o multigrid.o diagnostics.o output.o

cavity: $(OBJECTS)
	$(CC) $(LDFLAGS) -o $@ $(OBJECTS) $(LDLIBS)

$(OBJECTS): cavity.h

clean:
	rm -f cavity $(OBJECTS)

.PHONY: clean
