<?xml version="1.0" encoding="ISO-8859-1"?>
<relevés édité="16/01/2024 06:00">
  <capteur nom="F1" unité="m3/h">
    <relevé date="15/01/2024" heure="00:00">12,5</relevé>
    <relevé date="15/01/2024" heure="01:00">1 011,25</relevé>
  </capteur>
  <capteur nom="P1" unité="kPa">
    <relevé date="15/01/2024" heure="00:00">410</relevé>
  </capteur>
</relevés>
