hotseat_layer(sample hotseat_target)
