hotseat_layer(report hotseat_analysis m)
