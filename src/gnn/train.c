#include "gnn/train.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "gnn/ensemble.h"
#include "gnn/loss.h"

static const uint32_t BLOCK_STATE = 16;
static const uint32_t CALL_STATE = 16;
static const uint32_t FUNCTION_STATE = 32;
static const uint32_t BLOCK_ROUNDS = 1;
static const uint32_t CALL_ROUNDS = 1;

static const float VALUE_DROPOUT = 0.15F;
static const float BLOCK_COLUMN_DROPOUT = 0.15F;
static const float OTHER_COLUMN_DROPOUT = 0.3F;
static const float CALL_ROUND_DROPOUT = 0.5F;

static const double PEAK_RATE = 0.005;
/// The share of the steps over which the rate rises to its peak. It then falls to zero.
static const double WARM_UP = 0.05;
static const double WEIGHT_DECAY = 2;
/// One odd program must not throw the weights far.
static const double MAX_GRADIENT_NORM = 2;

static const double MOMENTUM_DECAY = 0.9;
static const double VARIANCE_DECAY = 0.99;
static const double ADAM_EPSILON = 1e-8;

/// Adam with decoupled weight decay (Loshchilov and Hutter). Its arrays are [count].
struct optimiser {
	size_t count;
	double *momenta;
	double *variances;
	size_t step;
	size_t total_steps;
};

static double learning_rate(const struct optimiser *optimiser)
{
	double done = ((double)optimiser->step - 0.5) / (double)optimiser->total_steps;
	return PEAK_RATE * fmin(done / WARM_UP, (1 - done) / (1 - WARM_UP));
}

static double clipping_factor(const float *gradients, size_t count)
{
	double squares = 0;
	for (size_t i = 0; i < count; i++)
		squares += (double)gradients[i] * gradients[i];
	return MAX_GRADIENT_NORM / fmax(sqrt(squares), MAX_GRADIENT_NORM);
}

static void optimiser_step(struct optimiser *optimiser, const float *gradients, float *weights)
{
	optimiser->step++;
	double rate = learning_rate(optimiser);
	double clipping = clipping_factor(gradients, optimiser->count);
	// Both averages start at zero, which these undo.
	double momentum_bias = 1 - pow(MOMENTUM_DECAY, (double)optimiser->step);
	double variance_bias = 1 - pow(VARIANCE_DECAY, (double)optimiser->step);
	for (size_t i = 0; i < optimiser->count; i++) {
		double gradient = clipping * gradients[i];
		double *momentum = &optimiser->momenta[i];
		double *variance = &optimiser->variances[i];
		*momentum += (1 - MOMENTUM_DECAY) * (gradient - *momentum);
		*variance += (1 - VARIANCE_DECAY) * (gradient * gradient - *variance);
		double direction = *momentum / momentum_bias /
				   (sqrt(*variance / variance_bias) + ADAM_EPSILON);
		weights[i] -= rate * (direction + WEIGHT_DECAY * weights[i]);
	}
}

struct lesson {
	const struct gnn_example *example;
	struct input input;
};

struct trainer {
	const struct gnn_train_options *options;
	VEC(struct lesson) lessons;
	struct random random;
	struct tape tape;
};

static void shuffle_lessons(struct trainer *trainer)
{
	struct lesson *lessons = trainer->lessons.items;
	for (size_t left = trainer->lessons.count; left > 1; left--) {
		size_t chosen = random_next(&trainer->random) % left;
		struct lesson last = lessons[left - 1];
		lessons[left - 1] = lessons[chosen];
		lessons[chosen] = last;
	}
}

/// Takes one step for each program, and returns the mean loss.
static double train_epoch(struct trainer *trainer, const struct network_pass *pass,
			  struct optimiser *optimiser)
{
	shuffle_lessons(trainer);
	double loss = 0;
	VEC_FOREACH(lesson, &trainer->lessons) {
		memset(pass->gradients, 0, optimiser->count * sizeof(float));
		struct tensor outputs = network_forward(pass, &lesson->input, &trainer->tape);
		loss += loss_measure(lesson->example, outputs);
		tape_backward(&trainer->tape);
		optimiser_step(optimiser, pass->gradients, pass->weights);
	}
	return loss / (double)trainer->lessons.count;
}

static void train_network(struct trainer *trainer, struct gnn_model *model, unsigned network)
{
	const struct gnn_train_options *options = trainer->options;
	size_t count = network_weight_count(model->shape);
	AUTO(memory_release) float *gradients = memory_new(count, sizeof(float));
	AUTO(memory_release) double *momenta = memory_new(count, sizeof(double));
	AUTO(memory_release) double *variances = memory_new(count, sizeof(double));
	struct optimiser optimiser = {count, momenta, variances,
				      .total_steps = options->epochs * trainer->lessons.count};
	struct network_pass pass = {
		.shape = model->shape,
		.weights = model->weights + network * count,
		.gradients = gradients,
		.dropout = {VALUE_DROPOUT, BLOCK_COLUMN_DROPOUT, OTHER_COLUMN_DROPOUT,
			    CALL_ROUND_DROPOUT},
		.random = &trainer->random,
	};
	network_initialise(&pass);
	for (unsigned epoch = 1; epoch <= options->epochs; epoch++) {
		double loss = train_epoch(trainer, &pass, &optimiser);
		if (options->on_epoch)
			options->on_epoch(options->context, loss);
	}
}

static struct gnn_model *untrained_model(const struct gnn_example *examples, size_t count,
					 unsigned networks)
{
	struct gnn_model *model = memory_new(1, sizeof(*model));
	model->shape = (struct network_shape){
		.schema = examples[0].graph->schema,
		.block_state = BLOCK_STATE,
		.call_state = CALL_STATE,
		.function_state = FUNCTION_STATE,
		.block_rounds = BLOCK_ROUNDS,
		.call_rounds = CALL_ROUNDS,
	};
	model->network_count = networks;
	model->weights = memory_new(networks * network_weight_count(model->shape), sizeof(float));

	AUTO(memory_release) const struct gnn_graph **graphs = memory_new(count, sizeof(*graphs));
	for (size_t i = 0; i < count; i++)
		graphs[i] = examples[i].graph;
	input_scales_fit(graphs, count, &model->scales);
	return model;
}

struct gnn_model *gnn_train(const struct gnn_example *examples, size_t count,
			    const struct gnn_train_options *options)
{
	assert(count > 0 && options->networks > 0 && options->networks <= GNN_MAX_NETWORKS);
	struct gnn_model *model = untrained_model(examples, count, options->networks);
	struct trainer trainer = {options, .random = {options->seed}, .tape.is_learning = true};
	for (size_t i = 0; i < count; i++) {
		VEC_PUSH(&trainer.lessons, (struct lesson){.example = &examples[i]});
		input_prepare(examples[i].graph, &model->scales, &VEC_LAST(&trainer.lessons).input);
	}

	for (unsigned network = 0; network < options->networks; network++)
		train_network(&trainer, model, network);

	VEC_FOREACH(lesson, &trainer.lessons)
		input_release(&lesson->input);
	vec_release(&trainer.lessons);
	tape_release(&trainer.tape);
	return model;
}
