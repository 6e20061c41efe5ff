module shapes

go 1.18

require hotseat v0.0.0

replace hotseat => ../../../../go
