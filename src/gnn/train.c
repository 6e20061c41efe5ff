#include "gnn/train.h"

#include <assert.h>
#include <math.h>
#include <pthread.h>
#include <string.h>

#include "base/parallel.h"
#include "gnn/ensemble.h"
#include "gnn/loss.h"

static const uint32_t REGION_STATE = 16;
static const uint32_t CALL_STATE = 16;
static const uint32_t FUNCTION_STATE = 32;
static const uint32_t REGION_ROUNDS = 1;

static const struct network_hindrances HINDRANCES = {
	.values = 0.1F,
	.columns = 0.25F,
	.trip_noise = 2.6F,
	.shield = 0.7F,
};

static const double PEAK_RATE = 0.005;
/// The share of the steps over which the rate rises to its peak. It then falls to zero.
static const double WARM_UP = 0.05;
static const double WEIGHT_DECAY = 1.4;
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
	/// The runs of one graph.
	const struct gnn_example *examples;
	size_t count;
	struct input input;
};

/// What the networks of one ensemble share while they are trained, each on a thread.
struct course {
	const struct gnn_train_options *options;
	struct gnn_model *model;
	enum ensemble ensemble;
	VEC(struct lesson) lessons;
	/// Held while options->on_epoch runs.
	pthread_mutex_t reporting;
};

/// The state of one network's training.
struct trainer {
	/// In the order of the current epoch.
	VEC(const struct lesson *) lessons;
	struct random random;
	struct tape tape;
};

static void shuffle_lessons(struct trainer *trainer)
{
	const struct lesson **lessons = trainer->lessons.items;
	for (size_t left = trainer->lessons.count; left > 1; left--) {
		size_t chosen = random_next(&trainer->random) % left;
		const struct lesson *last = lessons[left - 1];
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
	for (size_t step = 0; step < trainer->lessons.count; step++) {
		const struct lesson *lesson = trainer->lessons.items[step];
		memset(pass->gradients, 0, optimiser->count * sizeof(float));
		struct network_outputs outputs =
			network_forward(pass, &lesson->input, &trainer->tape);
		for (size_t i = 0; i < lesson->count; i++)
			loss += loss_measure(&lesson->examples[i], outputs) / (double)lesson->count;
		tape_backward(&trainer->tape);
		optimiser_step(optimiser, pass->gradients, pass->weights);
	}
	return loss / (double)trainer->lessons.count;
}

static void report_epoch(struct course *course, double loss)
{
	if (!course->options->on_epoch)
		return;
	pthread_mutex_lock(&course->reporting);
	course->options->on_epoch(course->options->context, loss);
	pthread_mutex_unlock(&course->reporting);
}

/// Each network has random numbers of its own, so the result does not depend on the threads.
static void train_network(void *context, size_t network, bool is_own_thread)
{
	(void)is_own_thread;
	struct course *course = context;
	const struct gnn_train_options *options = course->options;
	struct trainer trainer = {.random = {options->seed}, .tape.is_learning = true};
	trainer.random.state = random_next(&trainer.random) + network;
	VEC_FOREACH(lesson, &course->lessons)
		VEC_PUSH(&trainer.lessons, lesson);

	size_t count = network_weight_count(course->model->shape);
	AUTO(memory_release) float *gradients = memory_new(count, sizeof(float));
	AUTO(memory_release) double *momenta = memory_new(count, sizeof(double));
	AUTO(memory_release) double *variances = memory_new(count, sizeof(double));
	struct optimiser optimiser = {count, momenta, variances,
				      .total_steps = options->epochs * trainer.lessons.count};
	struct network_pass pass = {
		.shape = course->model->shape,
		.weights = ensemble_weights(course->model, course->ensemble, network),
		.gradients = gradients,
		.hindrances = HINDRANCES,
		.random = &trainer.random,
	};
	network_initialise(&pass);
	for (unsigned epoch = 0; epoch < options->epochs; epoch++)
		report_epoch(course, train_epoch(&trainer, &pass, &optimiser));
	vec_release(&trainer.lessons);
	tape_release(&trainer.tape);
}

static struct gnn_model *untrained_model(const struct gnn_example *examples, size_t count,
					 unsigned networks)
{
	struct gnn_model *model = memory_new(1, sizeof(*model));
	model->shape = (struct network_shape){
		.schema = examples[0].graph->schema,
		.region_state = REGION_STATE,
		.call_state = CALL_STATE,
		.function_state = FUNCTION_STATE,
		.region_rounds = REGION_ROUNDS,
	};
	model->network_count = networks;
	model->weights =
		memory_new((size_t)GNN_ENSEMBLES * networks * network_weight_count(model->shape),
			   sizeof(float));

	AUTO(memory_release) const struct gnn_graph **graphs = memory_new(count, sizeof(*graphs));
	for (size_t i = 0; i < count; i++)
		graphs[i] = examples[i].graph;
	input_scales_fit(graphs, count, &model->scales);
	return model;
}

static void train_ensemble(const struct gnn_example *examples, size_t count,
			   const struct gnn_train_options *options, enum ensemble ensemble,
			   struct gnn_model *model)
{
	struct course course = {options, model, ensemble, .reporting = PTHREAD_MUTEX_INITIALIZER};
	for (size_t i = 0; i < count; i++) {
		if (i == 0 || examples[i].graph != examples[i - 1].graph) {
			VEC_PUSH(&course.lessons, (struct lesson){.examples = &examples[i]});
			input_prepare(examples[i].graph, &model->scales, ensemble == ENSEMBLE_MAIN,
				      &VEC_LAST(&course.lessons).input);
		}
		VEC_LAST(&course.lessons).count++;
	}

	parallel_run(model->network_count, train_network, &course);

	VEC_FOREACH(lesson, &course.lessons)
		input_release(&lesson->input);
	vec_release(&course.lessons);
}

struct gnn_model *gnn_train(const struct gnn_example *examples, size_t count,
			    const struct gnn_train_options *options)
{
	assert(count > 0 && options->networks > 0 && options->networks <= GNN_MAX_NETWORKS);
	struct gnn_model *model = untrained_model(examples, count, options->networks);
	for (enum ensemble ensemble = 0; ensemble <= ENSEMBLE_EDGE_FREE; ensemble++)
		train_ensemble(examples, count, options, ensemble, model);
	return model;
}
