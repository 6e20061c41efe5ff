// Two threads work on each frame side by side, and meet before the next. The line with the most
// CPU time is in the thread that finishes first, so speeding it up gains nothing.
#include <hotseat.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	DEFAULT_FRAMES = 3000
};

// A macro, so that the time belongs to the line that uses it.
#define WORK(state, rounds)                \
	for (int i = 0; i < (rounds); i++) \
	(state) = ((state) ^ (state) >> 29) * UINT64_C(0x9e3779b97f4a7c15) + 1

static pthread_barrier_t frame_end;
static long frame_count;

static void *mix_sound(void *result)
{
	uint64_t sound = 1;
	for (long frame = 0; frame < frame_count; frame++) {
		WORK(sound, 600000);
		pthread_barrier_wait(&frame_end);
	}
	*(uint64_t *)result = sound;
	return NULL;
}

static uint64_t draw_pictures(void)
{
	uint64_t scene = 2;
	for (long frame = 0; frame < frame_count; frame++) {
		WORK(scene, 500000);
		WORK(scene, 300000);
		WORK(scene, 200000);
		pthread_barrier_wait(&frame_end);
		HOTSEAT_PROGRESS("frame");
	}
	return scene;
}

int main(int argc, char **argv)
{
	frame_count = argc > 1 ? atol(argv[1]) : DEFAULT_FRAMES;
	pthread_barrier_init(&frame_end, NULL, 2);
	pthread_t mixer;
	uint64_t sound;
	pthread_create(&mixer, NULL, mix_sound, &sound);
	uint64_t scene = draw_pictures();
	pthread_join(mixer, NULL);
	printf("checksum %016llx\n", (unsigned long long)(sound ^ scene));
	return 0;
}
