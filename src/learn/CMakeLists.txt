hotseat_layer(learn hotseat_predict hotseat_gnn hotseat_analysis m)
