// Drops boxes and balls onto a pyramid and a rope bridge.
#include <box2d/box2d.h>

#include <cstdio>

static b2Body *add_body(b2World &world, const b2Shape &shape, b2Vec2 position)
{
	b2BodyDef definition;
	definition.type = b2_dynamicBody;
	definition.position = position;
	b2Body *body = world.CreateBody(&definition);
	body->CreateFixture(&shape, 1.0F);
	return body;
}

static void add_bridge(b2World &world, b2Body *ground)
{
	const int planks = 30;
	b2PolygonShape plank;
	plank.SetAsBox(0.5F, 0.125F);
	b2Body *previous = ground;
	for (int index = 0; index <= planks; index++) {
		b2Vec2 hinge(20.0F + index, 6.0F);
		b2Body *next = ground;
		if (index < planks)
			next = add_body(world, plank, hinge + b2Vec2(0.5F, 0.0F));
		b2RevoluteJointDef joint;
		joint.Initialize(previous, next, hinge);
		world.CreateJoint(&joint);
		previous = next;
	}
}

int main()
{
	b2World world(b2Vec2(0.0F, -10.0F));
	b2BodyDef ground_definition;
	b2Body *ground = world.CreateBody(&ground_definition);
	b2EdgeShape floor;
	floor.SetTwoSided(b2Vec2(-200.0F, 0.0F), b2Vec2(200.0F, 0.0F));
	ground->CreateFixture(&floor, 0.0F);
	add_bridge(world, ground);

	const int rows = 24;
	b2PolygonShape box;
	box.SetAsBox(0.5F, 0.5F);
	for (int row = 0; row < rows; row++) {
		for (int column = row; column < rows; column++)
			add_body(world, box, b2Vec2(1.1F * column - 0.55F * row - 12, 0.5F + row));
	}

	b2CircleShape ball;
	ball.m_radius = 0.6F;
	for (int step = 0; step < 900; step++) {
		if (step % 5 == 0)
			add_body(world, ball, b2Vec2(step * 7 % 61 - 12.0F, 35.0F));
		world.Step(1.0F / 60, 8, 3);
	}
	std::printf("%d bodies, %d contacts\n", world.GetBodyCount(), world.GetContactCount());
}
