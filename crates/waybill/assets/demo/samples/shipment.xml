<Shipment xmlns="urn:demo">
  <Parcel><Id>P-1</Id><Weight>2.5</Weight></Parcel>
  <Parcel><Id>P-2</Id><Weight>heavy</Weight></Parcel>
</Shipment>
