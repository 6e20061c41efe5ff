CFLAGS = -O2 -g -Wall -Wextra -pthread -I ../../include

pipeline: pipeline.c

clean:
	rm -f pipeline

.PHONY: clean
