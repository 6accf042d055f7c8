name: demo
loader: demo
