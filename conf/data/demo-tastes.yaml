name: demo-tastes
loader: demo
shop: false
