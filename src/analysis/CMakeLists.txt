hotseat_layer(analysis hotseat_profile m)
hotseat_layer_folders(analysis causal mpi sched)
