hotseat_layer(analysis hotseat_profile m)
