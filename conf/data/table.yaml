name: table
loader: table
