// Tumbles boxes and balls in a turning drum.
#include <chipmunk/chipmunk.h>
#include <stdio.h>

enum {
	DRUM_SIDES = 6,
	GRID = 22,
	STEPS = 1200
};

static void add_drum(cpSpace *space)
{
	cpBody *drum = cpSpaceAddBody(space, cpBodyNewKinematic());
	cpBodySetAngularVelocity(drum, 0.4);
	for (int side = 0; side < DRUM_SIDES; side++) {
		cpVect from = cpvmult(cpvforangle(2 * CP_PI * side / DRUM_SIDES), 300);
		cpVect to = cpvmult(cpvforangle(2 * CP_PI * (side + 1) / DRUM_SIDES), 300);
		cpShapeSetFriction(cpSpaceAddShape(space, cpSegmentShapeNew(drum, from, to, 8)), 1);
	}
}

int main(void)
{
	cpSpace *space = cpSpaceNew();
	cpSpaceSetGravity(space, cpv(0, -300));
	add_drum(space);

	cpBody *body = NULL;
	for (int index = 0; index < GRID * GRID; index++) {
		body = cpSpaceAddBody(space, cpBodyNew(1, cpMomentForBox(1, 12, 12)));
		cpBodySetPosition(body, cpv(index % GRID * 14 - 150, index / GRID * 14 - 150));
		cpShape *shape = index % 3 ? cpBoxShapeNew(body, 12, 12, 0.5)
					   : cpCircleShapeNew(body, 6, cpvzero);
		cpShapeSetFriction(cpSpaceAddShape(space, shape), 0.7);
	}

	for (int step = 0; step < STEPS; step++)
		cpSpaceStep(space, 1.0 / 120);
	printf("%.6f\n", cpBodyGetPosition(body).y);
	return 0;
}
