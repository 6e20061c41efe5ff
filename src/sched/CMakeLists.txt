hotseat_layer(sched hotseat_record hotseat_analysis m)
