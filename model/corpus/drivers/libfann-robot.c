// Trains a network with one hidden layer on a data set, from a fixed seed.
#include <floatfann.h>
#include <stdio.h>
#include <stdlib.h>

enum {
	LAYERS = 3,
	HIDDEN_NEURONS = 96,
	EPOCHS = 300,
	EPOCHS_PER_REPORT = 50
};

int main(int argc, char **argv)
{
	struct fann_train_data *data = argc == 2 ? fann_read_train_from_file(argv[1]) : NULL;
	if (!data) {
		fputs("usage: robot TRAINING_DATA\n", stderr);
		return 2;
	}
	struct fann *network =
		fann_create_standard(LAYERS, data->num_input, HIDDEN_NEURONS, data->num_output);
	srand(1);
	fann_randomize_weights(network, -0.1F, 0.1F);
	fann_train_on_data(network, data, EPOCHS, EPOCHS_PER_REPORT, 0);
	fann_destroy(network);
	fann_destroy_train(data);
	return 0;
}
